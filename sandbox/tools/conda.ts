import { existsSync, renameSync, rmSync } from "node:fs";
import { join } from "node:path";
import { requirePrograms } from "../prerequisites";
import { SandboxError } from "../support/errors";
import { run } from "../support/process";
import { step } from "../support/progress";
import { cached } from "./cache";

/** A program from conda-forge. These are Go programs that need at most glibc, so their dependencies are left out. */
export async function condaProgram(packageName: string, version: string, program: string): Promise<string> {
  const entry = await cached(`conda-${packageName}-${version}`, async (directory) => {
    requirePrograms("micromamba");
    const prefix = join(directory, "environment");
    const flags = ["--yes", "--quiet", "--no-deps", "--override-channels", "--channel=conda-forge"];
    await step(`Downloading ${packageName} ${version} from conda-forge`, "5 s", () =>
      run(["micromamba", "create", ...flags, "--prefix", prefix, `${packageName}==${version}`]),
    );
    renameSync(join(prefix, "bin"), join(directory, "bin"));
    rmSync(prefix, { recursive: true });
  });
  const file = join(entry, "bin", program);
  if (!existsSync(file)) throw new SandboxError(`conda-forge's ${packageName} ${version} does not contain ${program}`);
  return file;
}
