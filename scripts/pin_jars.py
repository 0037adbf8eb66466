"""Pin a Neo4j release's jars, with Maven on the path: python scripts/pin_jars.py VERSION FILE"""

import hashlib
import re
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

BROWSER_VERSION = "5.24.0"
HEADER = """\
# Neo4j Community and Browser: the runtime closure of org.neo4j:neo4j less parquet-floor, plus neo4j-browser.
# Written by scripts/pin_jars.py, which keeps the order. Java looks for each class in this order, so the jars that a
# start loads most from (-Xlog:class+load) come first.
# sha256 group:artifact:version[:classifier]
"""
POM = """\
<project>
  <modelVersion>4.0.0</modelVersion>
  <groupId>pins</groupId><artifactId>pins</artifactId><version>1</version>
  <dependencies>
    <dependency>
      <groupId>org.neo4j</groupId><artifactId>neo4j</artifactId><version>{neo4j}</version>
      <exclusions> <!-- The importer's Parquet reader: it is only ever given CSV. -->
        <exclusion><groupId>blue.strategic.parquet</groupId><artifactId>parquet-floor</artifactId></exclusion>
      </exclusions>
    </dependency>
    <dependency>
      <groupId>org.neo4j.client</groupId><artifactId>neo4j-browser</artifactId><version>{browser}</version>
    </dependency>
  </dependencies>
</project>
"""
RESOLVED = re.compile(r"^ +(\S+?:\S+?):jar(:[^:\s]+)?:([^:\s]+):(?:compile|runtime):(.+?\.jar)(?: |$)", re.MULTILINE)


def resolve(version: str) -> dict[str, Path]:
    """Each jar of the closure, by its coordinates."""
    with TemporaryDirectory() as folder:
        Path(folder, "pom.xml").write_text(POM.format(neo4j=version, browser=BROWSER_VERSION))
        options = ["-DincludeScope=runtime", "-DoutputAbsoluteArtifactFilename", "-DoutputFile=jars"]
        subprocess.run(
            ["mvn", "-B", "--quiet", "--strict-checksums", "dependency:list", *options], cwd=folder, check=True
        )
        found = RESOLVED.findall(Path(folder, "jars").read_text())
    return {f"{name}:{release}{classifier}": Path(path) for name, classifier, release, path in found}


def pin(version: str, pins: Path) -> None:
    names = re.findall(r"^\w{64} ([^:]+:[^:]+)", pins.read_text(), re.MULTILINE) if pins.exists() else []
    rank = {name: index for index, name in enumerate(names)}
    jars = sorted(resolve(version).items(), key=lambda jar: rank.get(":".join(jar[0].split(":")[:2]), len(names)))
    lines = (f"{hashlib.sha256(path.read_bytes()).hexdigest()} {coordinates}\n" for coordinates, path in jars)
    pins.write_text(HEADER + "".join(lines))


if __name__ == "__main__":
    pin(sys.argv[1], Path(sys.argv[2]))
