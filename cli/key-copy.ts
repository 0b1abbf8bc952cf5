/** The copy of a shoot's keys in its bucket, opened from this machine. */
import { legacyHookDecode } from "@exodus/bytes/encoding-lite.js";
import { readFileSync } from "node:fs";
import { isKeyCopy, KEYS } from "../agent/layout";
import { openKeyCopy } from "../components/lifecycle/backup/key-copy";
import { InputError, type Invocation } from "./command";
import { type ConfiguredShoot, folderFromHere } from "./configured";
import { FOR_A_DRILL } from "./recover-checks";

function readOption(option: string, path: string): string {
  try {
    return legacyHookDecode(readFileSync(path), "utf-8");
  } catch (error) {
    // The value is not shown: it may be the key itself.
    throw new InputError(
      `--${option}: cannot be read (${(error as NodeJS.ErrnoException).code}); give the path of a file`,
    );
  }
}

export function identitiesIn(path: string | undefined): string[] {
  if (!path)
    throw new InputError("--identity: is missing; give the file with the private half of one of the `recipients`");
  const identities = readOption("identity", path).match(/^[ \t]*AGE-SECRET-KEY-[\w-]+/gm);
  if (!identities)
    throw new InputError(
      "--identity: has no line that begins with AGE-SECRET-KEY-; give a file as `age-keygen` writes it, not an encrypted one",
    );
  return identities.map((line) => line.trim());
}

async function findCopy(
  shoot: ConfiguredShoot | undefined,
  file: string | undefined,
): Promise<{ source: string; sealed: string }> {
  if (file) return { source: file, sealed: readOption("keys", file) };
  if (!shoot)
    throw new InputError(
      `--keys: is missing; without a stack file, download the newest ${KEYS}/*.age of the shoot yourself`,
    );
  const folder = folderFromHere(shoot, `download the newest ${KEYS}/*.age yourself and give it with --keys`);
  const copies = (await folder.list(KEYS)).filter(isKeyCopy).map(({ name }) => name);
  const newest = copies.sort().at(-1);
  if (newest)
    return { source: `${folder.path}${KEYS}/${newest}`, sealed: String(await folder.read(`${KEYS}/${newest}`)) };
  throw new InputError(
    `shoots.${shoot.name}.etcd.backup: ${folder.path} has no copy of the keys. Only a shoot with \`recipients\` stores one. ` +
      `Its folder is named after its stack, and this is ${shoot.stack}. ${FOR_A_DRILL}`,
  );
}

export async function openCopy(shoot: ConfiguredShoot | undefined, values: Invocation["values"], identities: string[]) {
  const { source, sealed } = await findCopy(shoot, values.keys);
  const copy = await openKeyCopy(sealed, identities).catch(() => {
    // The library's reason may quote a mistyped key.
    throw new InputError(
      `--identity: does not open ${source}; give the private half of a recipient that the shoot had`,
    );
  });
  if (!shoot || copy.intent.namespace === shoot.namespace) return { source, copy };
  throw new InputError(
    `shoots.${shoot.name}.namespace: is ${shoot.namespace}, but ${source} belongs to another shoot, in ${copy.intent.namespace}; give this shoot's own copy. ${FOR_A_DRILL}`,
  );
}
