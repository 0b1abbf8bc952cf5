name: seedbed
runtime: { name: nodejs, options: { typescript: false } }
main: index.js
