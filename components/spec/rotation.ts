import { z } from "zod";
import type { ShootRule } from "./rule";

const rotation = (what: string) =>
  z
    .strictObject({
      generation: z.int().min(1).default(1).describe(`Raise it by one, with phase \`prepare\`, to rotate ${what}.`),
      phase: z
        .enum(["prepare", "activate", "complete"])
        .default("complete")
        .describe("One `pulumi up` each, in this order."),
    })
    .prefault({})
    .describe(`The rotation of ${what}.`);

export const rotationSchema = z.strictObject({
  authorities: rotation("the CAs"),
  serviceAccountKey: rotation("the key that signs service-account tokens"),
  encryptionKey: rotation("the key that encrypts Secrets at rest"),
});

export const rotationRule: ShootRule = function* (shoot, { error }) {
  for (const [key, { generation, phase }] of Object.entries(shoot.rotation)) {
    if (generation > 1 || phase === "complete") continue;
    const message = `phase ${phase} needs an earlier generation to rotate from; set generation: 2 to start the first rotation`;
    yield error(`rotation.${key}.generation`, message, `rotation.${key}.phase`);
  }
};
