/** The parts of a distribution that some upstream images carry beside their program. */
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { run } from "../support/process";
import { tool } from "../tools/catalog";
import { LIBRARIES, type ImageContents } from "./archive";

export async function busyboxShell(): Promise<ImageContents> {
  const busybox = await tool("busybox");
  const applets = (await run([busybox, "--list"])).split("\n").filter((name) => name && name !== "busybox");
  return {
    programs: { "/bin/busybox": busybox },
    links: Object.fromEntries(applets.map((name) => [`/bin/${name}`, "busybox"])),
  };
}

/** What kube-proxy runs in its iptables and nftables modes, from a tree of unpacked packages. */
export function packetFilters(packages: string): ImageContents {
  const extensions = readdirSync(join(packages, LIBRARIES, "xtables")).map((name) => `${LIBRARIES}/xtables/${name}`);
  const files = ["/usr/sbin/xtables-nft-multi", "/usr/sbin/nft", "/usr/sbin/conntrack", ...extensions];
  const aliases = ["iptables", "ip6tables"].flatMap((name) => [name, `${name}-save`, `${name}-restore`]);
  return {
    programs: Object.fromEntries(files.map((file) => [file, join(packages, file)])),
    links: Object.fromEntries(aliases.map((name) => [`/usr/sbin/${name}`, "xtables-nft-multi"])),
    libraryPath: join(packages, LIBRARIES),
  };
}
