import { REHEARSAL_FILES } from "../../../agent/copy/order";
import { PLACES } from "../../../agent/settings";
import { ETCD_TLS, ETCD_URL, etcdctlLogin, etcdScript, lendShell, TOOLS, variables } from "../../kubernetes/etcd";
import type { Hosting } from "../../kubernetes/hosting";
import { imageFor } from "../../kubernetes/images";
import type { Container, ControlPlanePod, Mount } from "../../kubernetes/pod";

const LEND = `cp -f /usr/local/bin/etcd /usr/local/bin/etcdutl ${TOOLS}`;
const SNAPSHOT = `etcdctl --endpoints="$ENDPOINT" --command-timeout=30m snapshot save ${REHEARSAL_FILES.snapshot}`;

interface Parts {
  readonly mounts?: Container["mounts"];
  /** With a credential for the live etcd, an init container takes a snapshot. The copy itself does not get it. */
  readonly etcdLogin?: Mount;
}

/** The pod of a copy that needs no bucket, and so has no way out of its namespace. */
export function bareCopyPod(hosting: Hosting, { mounts, etcdLogin }: Parts = {}): ControlPlanePod {
  const work = { [PLACES.work]: { scratch: "work" } };
  const etcd = etcdScript(hosting, {
    name: "snapshot",
    script: etcdLogin ? `${LEND}\n${SNAPSHOT}` : LEND,
    values: etcdLogin ? { ...etcdctlLogin("client"), ENDPOINT: ETCD_URL } : {},
    mounts: { ...work, ...(etcdLogin && { [ETCD_TLS]: etcdLogin }) },
  });
  const copy = {
    name: "copy",
    image: imageFor("node", hosting),
    env: variables({ PATH: `${TOOLS}:/usr/local/bin`, HOME: PLACES.work, TMPDIR: PLACES.work }),
    workingDir: PLACES.work,
    mounts: { ...work, [TOOLS]: { scratch: "tools" }, ...mounts },
  };
  return {
    selector: { app: "copy" },
    priority: "gardener-system-100",
    network: etcdLogin ? ["to-dns", "to-etcd"] : [],
    initContainers: [lendShell(hosting), etcd],
    containers: [copy],
  };
}
