name: hello-shoot
description: A shoot from the Seedbed library, with an app inside it
runtime: nodejs
main: index.ts
