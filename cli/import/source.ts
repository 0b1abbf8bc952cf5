/** A copy of a kubeadm control plane node's /etc/kubernetes. */
import { legacyHookDecode } from "@exodus/bytes/encoding-lite.js";
import { existsSync, readFileSync } from "node:fs";
import { join, posix } from "node:path";
import type { V1Pod } from "@kubernetes/client-node";
import { parse } from "yaml";
import { InputError } from "../command";

const ROOT = "/etc/kubernetes";

export const refusal = (message: string) => new InputError(`--from: ${message}`);

export class Folder {
  constructor(readonly path: string) {}

  has(file: string): boolean {
    return existsSync(join(this.path, file));
  }

  read(file: string): string {
    try {
      return legacyHookDecode(readFileSync(join(this.path, file)), "utf-8").replaceAll("\r\n", "\n");
    } catch (error) {
      throw refusal(
        `${join(this.path, file)} cannot be read (${(error as NodeJS.ErrnoException).code}); copy all of ${ROOT}, as root`,
      );
    }
  }

  yaml<T>(file: string): T {
    const text = this.read(file);
    try {
      return parse(text, { logLevel: "error" }) as T;
    } catch {
      // The parser's message would quote the file, which may hold keys.
      throw refusal(`${join(this.path, file)} is not YAML; copy it again`);
    }
  }
}

/** A static pod's program. Each flag that is looked at is taken, so that the rest can be named. */
export class StaticPod {
  readonly image: string;
  private readonly flags = new Map<string, string[]>();
  private readonly mounts: { inPod: string; onNode: string }[];

  constructor(
    readonly name: string,
    private readonly folder: Folder,
  ) {
    const { containers: [container] = [], volumes = [] } =
      folder.yaml<V1Pod | null>(`manifests/${name}.yaml`)?.spec ?? {};
    if (!container) throw refusal(`manifests/${name}.yaml is not a pod's manifest; copy it again`);
    this.image = container.image ?? "";
    const words = [...(container.command ?? []), ...(container.args ?? [])];
    for (const [index, word] of words.entries()) {
      const [, flag, value] = /^--?([\w-]+)(?:=(.*))?$/s.exec(word) ?? [];
      const next = words[index + 1];
      if (flag)
        this.flags.set(flag, [
          ...(this.flags.get(flag) ?? []),
          value ?? (next && !next.startsWith("-") ? next : "true"),
        ]);
    }
    this.mounts = (container.volumeMounts ?? []).flatMap(({ name: volume, mountPath }) => {
      const onNode = volumes.find((one) => one.name === volume)?.hostPath?.path;
      return onNode ? { inPod: mountPath, onNode } : [];
    });
  }

  peek(flag: string): string | undefined {
    return this.flags.get(flag)?.at(-1);
  }

  /** Spells out a default of Kubernetes that a shoot does not have. */
  assume(flag: string, list: readonly string[]): void {
    if (list.length > 0) this.flags.set(flag, [list.join()]);
  }

  takeAll(flag: string): string[] {
    const values = this.flags.get(flag) ?? [];
    this.flags.delete(flag);
    return values;
  }

  take(flag: string): string | undefined {
    return this.takeAll(flag).at(-1);
  }

  takeList(flag: string): string[] {
    return this.takeAll(flag)
      .flatMap((value) => value.split(","))
      .filter(Boolean);
  }

  /** Where the folder has the file that a flag names. */
  takeFile(flag: string): string | undefined {
    const path = this.take(flag);
    return path && this.fileAt(path, `--${flag}`);
  }

  /** One from outside /etc/kubernetes is looked for at the top of the folder. */
  fileAt(path: string, namedBy: string): string {
    const mount = this.mounts
      .filter(({ inPod }) => `${path}/`.startsWith(posix.join(inPod, "/")))
      .sort((a, b) => b.inPod.length - a.inPod.length)[0];
    const onNode = mount ? posix.join(mount.onNode, posix.relative(mount.inPod, path)) : path;
    const file = onNode.startsWith(`${ROOT}/`) ? posix.relative(ROOT, onNode) : posix.basename(onNode);
    if (this.folder.has(file)) return file;
    throw refusal(
      `${namedBy} of ${this.name} names ${onNode}, which the folder lacks; copy it to ${join(this.folder.path, file)}`,
    );
  }

  /** Those that nobody has taken. */
  rest(): [string, string[]][] {
    return [...this.flags];
  }
}

export function openSource(path: string) {
  const folder = new Folder(path);
  if (!existsSync(path)) throw refusal(`${path} does not exist; give a copy of a control plane node's ${ROOT}`);
  if (["k3s.yaml", "rke2.yaml", "server/tls", "tls/server-ca.crt", "k3s"].some((file) => folder.has(file)))
    throw refusal(
      "this is k3s or RKE2, whose nodes register with a supervisor that Seedbed has not; make a new shoot, and move the workloads",
    );
  if (!folder.has("manifests/kube-apiserver.yaml"))
    throw refusal(
      `${path} has no manifests/kube-apiserver.yaml; copy ${ROOT} of a kubeadm control plane node, while its manifests are in place`,
    );
  const [api, manager, scheduler] = ["kube-apiserver", "kube-controller-manager", "kube-scheduler"].map(
    (name) => new StaticPod(name, folder),
  ) as [StaticPod, StaticPod, StaticPod];
  return {
    folder,
    api,
    manager,
    scheduler,
    etcd: folder.has("manifests/etcd.yaml") ? new StaticPod("etcd", folder) : undefined,
  };
}

export type Source = ReturnType<typeof openSource>;
