"""Shadow any `usercustomize` in the project, like `sitecustomize.py`."""
