import * as k8s from "@pulumi/kubernetes";
import type * as pulumi from "@pulumi/pulumi";
import { z } from "zod";
import { type Cloud, cloudOf, CLOUDS, type CloudSettings } from "../../clouds";
import { storageSchema } from "../../clouds/fields";
import { Component } from "../../runtime/component";
import { DEFAULT_CLASS, defaultClassProblems } from "../../spec/cloud";
import { parseBlock } from "../../spec/parse";
import { SpecError } from "../../spec/problems";

export interface StorageClassesArgs {
  /** A shoot's `cloud` block, of which only `provider` is required. */
  readonly cloud: CloudSettings;
  /** Names of classes that something else makes. If `storage.defaultClass` is one of them, none of these is the default. */
  readonly otherClasses?: readonly string[];
}

const IMMUTABLE = ["provisioner", "parameters", "reclaimPolicy", "volumeBindingMode"];

/** A cloud's storage classes, one of them the default. They provision nothing until the cloud's CSI driver runs. */
export class StorageClasses extends Component {
  /** The class of PVCs that name none. */
  readonly defaultClass: string | undefined;

  constructor(name: string, args: StorageClassesArgs, opts?: pulumi.ComponentResourceOptions) {
    const { driver, classes, defaultClass } = validate(args);
    super("StorageClasses", name, "kube-system", opts);
    this.defaultClass = defaultClass;
    for (const { name: className, parameters = {}, retain } of classes) {
      const given = Object.entries(parameters).filter((entry): entry is [string, string] => entry[1] !== undefined);
      this.add(
        k8s.storage.v1.StorageClass,
        {
          metadata: {
            name: className,
            annotations: className === defaultClass ? { [DEFAULT_CLASS]: "true" } : undefined,
          },
          provisioner: driver,
          parameters: given.length > 0 ? Object.fromEntries(given) : undefined,
          reclaimPolicy: retain ? "Retain" : "Delete",
          volumeBindingMode: "WaitForFirstConsumer",
          allowVolumeExpansion: true,
        },
        // Volumes outlive their class, so replacing one loses nothing.
        { replaceOnChanges: IMMUTABLE, deleteBeforeReplace: true },
      );
    }
  }
}

function validate({ cloud: block, otherClasses = [] }: StorageClassesArgs) {
  const { provider, storage } = parseBlock(
    "cloud",
    z.object({ provider: z.enum(Object.keys(CLOUDS)), storage: storageSchema }),
    block,
  );
  const cloud = cloudOf({ provider }) as Cloud;
  const classes = cloud.storage.classes(
    parseBlock("cloud", (cloud.settings as z.ZodType as z.ZodObject).partial(), block),
  );
  const problems = defaultClassProblems("cloud.storage.defaultClass", storage.defaultClass, [
    ...classes,
    ...otherClasses.map((name) => ({ name })),
  ]);
  if (problems.length > 0) throw new SpecError(problems);
  return { driver: cloud.storage.driver, classes, defaultClass: storage.defaultClass ?? classes[0]?.name };
}
