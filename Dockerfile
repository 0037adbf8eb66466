# The HTTP service, for docker-compose.yml.
FROM python:3.15-slim
COPY pyproject.toml README.md /source/
COPY trustgraph /source/trustgraph
RUN pip install --no-cache-dir "/source[s3]" && useradd --create-home trustgraph
USER trustgraph
ENV TRUSTGRAPH_HOME=/home/trustgraph/data
EXPOSE 8000
ENTRYPOINT ["trustgraph"]
CMD ["serve", "--host", "0.0.0.0"]
