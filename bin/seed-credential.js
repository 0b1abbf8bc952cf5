// The credential plugin of a pinned kubeconfig. States name this file, so it must not move.
require("./load")("components/runtime/pinned-kubeconfig")
  .credentialFor(JSON.parse(process.argv[2]), JSON.parse(process.env.KUBERNETES_EXEC_INFO).spec.cluster)
  .then(
    (credential) => console.log(JSON.stringify(credential)),
    (error) => {
      console.error(`seed.kubeconfig: ${error.message}`);
      process.exitCode = 1;
    },
  );
