name: hello-shoot
description: A shoot from a Python program, with a ConfigMap inside it
runtime:
  name: python
  options: { virtualenv: venv }
