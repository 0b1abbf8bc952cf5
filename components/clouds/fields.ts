import { z } from "zod";

export const word = z.string().min(1);
export const words = z.array(word);
export const labels = z.record(z.string(), z.string());
export const gigabytes = z.int().min(1);
export const httpURL = z.string().refine((value) => /^https?:\/\/[^\s@]+$/.test(value) && URL.canParse(value), {
  error: "is not a URL without a user; write one such as https://host.example.com",
});

export const storageSchema = z
  .strictObject({
    enabled: z.boolean().default(true).describe("Install the cloud's CSI driver and storage classes."),
    defaultClass: word.optional().describe("The class of PVCs that name none. Default: the cloud's first."),
  })
  .prefault({})
  .describe("Persistent volumes.");

const guardCredential = z
  .boolean()
  .default(true)
  .describe(
    "Refuse what would let the shoot's administrators obtain the cloud's credential. docs/clouds.md lists what that takes from them.",
  );

/** A `cloud` block with these fields of its own. */
export function settingsOf<Name extends string, Shape extends z.ZodRawShape>(provider: Name, shape: Shape) {
  return z.strictObject({
    provider: z.literal(provider).describe("The cloud."),
    ...shape,
    storage: storageSchema,
    guardCredential,
  });
}
