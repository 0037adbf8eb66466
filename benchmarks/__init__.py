"""Speed and accuracy, side by side with other libraries. See docs/performance.md."""
