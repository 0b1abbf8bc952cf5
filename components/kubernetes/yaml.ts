import { stringify } from "yaml";

/** Kubernetes reads YAML 1.1, where an unquoted `on` or `no` is not text. */
export const yaml = (value: unknown): string => stringify(value, { version: "1.1", aliasDuplicateObjects: false });
