import { run } from "./stack";

export async function tokenWorks(endpoint, token) {
  const flags = ["--kubeconfig=/dev/null", `--server=${endpoint}`, "--insecure-skip-tls-verify", `--token=${token}`];
  return (await run("kubectl", [...flags, "auth", "whoami"])).code === 0;
}

/** Whether the server takes a kubeconfig's client certificate, whatever the client thinks of the server's. */
export async function certificateWorks(shoot) {
  return (
    (await shoot.attempt(["--insecure-skip-tls-verify", "--certificate-authority=", "get", "namespaces"])).code === 0
  );
}
