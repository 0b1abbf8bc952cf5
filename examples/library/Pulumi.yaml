name: hello-shoot
description: A shoot from the Seedbed library, with an app inside it
runtime: nodejs
requiredPulumiVersion: ">=3.208.0" # the first with Stash, which holds the keys
main: index.ts
