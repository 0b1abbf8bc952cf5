// The credential plugin of a pinned kubeconfig. States name this file, so it must not move.
require("./load")("components/runtime/pinned-kubeconfig")
  .credentialFor(JSON.parse(process.argv[2]), JSON.parse(process.env.KUBERNETES_EXEC_INFO).spec.cluster)
  .then(
    (credential) => console.log(JSON.stringify(credential)),
    // Pulumi hides what a provider's plugins write to stderr, but client-go quotes an unknown kind in its own error.
    (error) => {
      const kind = `seed.kubeconfig: ${error.message}`.replaceAll('"', "'");
      console.log(JSON.stringify({ apiVersion: "client.authentication.k8s.io/v1", kind }));
    },
  );
