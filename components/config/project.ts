/** What a Pulumi project's own file means for its stacks. */
import { existsSync } from "node:fs";
import { dirname, extname, join, resolve } from "node:path";
import { settingNameOf, stackConfigOf } from "../spec/stack-config";
import { isMap } from "../spec/values";
import { below, type ConfigFile, type Given, type Layer } from "./file";

/** The nearest one at or above a folder. It is relative if the folder is. */
export function projectFile(folder = process.cwd()): string | undefined {
  const file = ["yaml", "yml", "json"].map((extension) => join(folder, `Pulumi.${extension}`)).find(existsSync);
  return file ?? (resolve(folder, "..") === resolve(folder) ? undefined : projectFile(join(folder, "..")));
}

const fieldsOf = ({ value }: ConfigFile) => (isMap(value) ? value : {});

/** Where Pulumi looks for a stack's config, unless it is given `--config-file`. */
export function stackFileOf(project: ConfigFile, stack: string): string {
  const { stackConfigDir, config } = fieldsOf(project);
  const folder = [stackConfigDir, config].find((one) => typeof one === "string") ?? "";
  return join(dirname(project.path), folder, `Pulumi.${stack.replace(/.*\//, "")}${extname(project.path)}`);
}

/** What Pulumi gives a stack that does not set the same top-level key. It merges nothing below that. */
export function projectLayer(project: ConfigFile): Layer {
  const { name, config } = fieldsOf(project);
  const all = { value: config, file: project, keys: ["config"] };
  const entries = Object.entries(isMap(config) ? config : {}).flatMap(([key, entry]): [string, Given][] => {
    const fullKey = key.includes(":") ? key : `${String(name)}:${key}`;
    const setting = settingNameOf(fullKey);
    const given = isMap(entry) ? below(below(all, key), "default" in entry ? "default" : "value") : below(all, key);
    if (setting === undefined || given.value === undefined || given.value === null) return [];
    return [
      [setting, { ...given, isOfProject: true, value: Object.values(stackConfigOf({ [fullKey]: given.value }))[0] }],
    ];
  });
  return Object.fromEntries(entries);
}
