import { SpecError } from "../components/spec/problems";
import { EXIT, InputError } from "./command";
import { dispatch } from "./dispatch";

let failed = false;

function fail(error: unknown): void {
  // One error inside an `apply` rejects every Output that is made from it.
  if (failed) return;
  failed = true;
  const detail = error instanceof Error ? (process.env.SEEDBED_DEBUG ? error.stack : error.message) : undefined;
  const status = error instanceof InputError || error instanceof SpecError ? EXIT.wrongInput : EXIT.unavailable;
  process.stderr.write(`${detail ?? String(error)}\n`, () => process.exit(status));
}

process.on("unhandledRejection", fail);
// A reader such as `head` may leave early.
process.stdout.on("error", (error: NodeJS.ErrnoException) =>
  error.code === "EPIPE" ? process.exit(EXIT.ok) : fail(error),
);

dispatch(process.argv.slice(2)).then((status) => (process.exitCode = status), fail);
