# Makes this folder a Pulumi package, for programs in any language. docs/library.md has the commands.
runtime: nodejs
requiredPulumiVersion: ">=3.208.0" # the first with Stash, which holds the keys
