import { execFile, type ExecFileException } from "node:child_process";
import { promisify } from "node:util";

/** rclone's time stamp, and what its S3 client says before the reason, which would push that out of a line of `status`. */
const NOISE =
  /^[\d/ :]*(NOTICE|ERROR) ?: |exceeded maximum number of attempts, \d+, |https response error StatusCode: 0, .*request send failed, \w+ "[^"]*": /g;

/** Returns what the program printed. Its complaint becomes the error, since the command line would say nothing. */
export async function run(program: string, args: readonly string[], env = process.env): Promise<Buffer> {
  try {
    return (await promisify(execFile)(program, args, { env, encoding: "buffer", maxBuffer: 2 ** 28 })).stdout;
  } catch (error) {
    const { stderr = "", code, signal } = error as ExecFileException;
    const lines = String(stderr).trim().split("\n");
    // rclone gives the store's reason first, and ends with a count of its failures.
    const complaint = lines.find((line) => line.includes(" ERROR : ")) ?? lines.at(-1);
    throw new Error(complaint?.replace(NOISE, "") || `${program} ended with ${code ?? signal}`);
  }
}

/** Keeps the seed's proxy, which is for the bucket, away from etcd's programs. */
export function etcdEnvironment(): NodeJS.ProcessEnv {
  return Object.fromEntries(Object.entries(process.env).filter(([name]) => /^(PATH$|ETCDCTL_)/.test(name)));
}

export async function revisionOf(snapshotFile: string): Promise<number> {
  const status = await run("etcdutl", ["snapshot", "status", snapshotFile, "--write-out=json"], etcdEnvironment());
  return (JSON.parse(String(status)) as { revision: number }).revision;
}

export function reasonOf(error: unknown): string {
  const { message, code } = error as NodeJS.ErrnoException;
  return message || code || "no reason was given";
}
