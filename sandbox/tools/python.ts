import { run } from "../support/process";
import { step } from "../support/progress";
import { cached, fingerprint } from "./cache";

/** A folder for PYTHONPATH, with these packages from PyPI. */
export function pythonPackages(...requirements: string[]): Promise<string> {
  return cached(`python-${fingerprint(requirements)}`, (directory) =>
    step(`Downloading ${requirements.join(", ")} from PyPI`, "30 s", () =>
      run(["python3", "-m", "pip", "install", "--quiet", "--target", directory, ...requirements]),
    ),
  );
}
