"""The functions behind the commands and the Python API. They return results and print nothing."""
