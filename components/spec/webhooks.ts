/** Servers that the API server calls: an audit receiver, and authorizers. */
import { z } from "zod";
import { CREDENTIAL_GUARD } from "../kubernetes/names";
import { parseDuration } from "../kubernetes/units";
import { expression } from "./cel";
import { certificateBundle, distinct, dnsLabel, duration, text } from "./fields";
import { reference } from "./references";

// The value is never quoted: receivers often have their token in the path or the query.
const address = z
  .string()
  .refine(
    (value) => /^https?:\/\/[^\s@?#/][^\s@?#]*$/.test(value) && URL.canParse(value),
    "is not a webhook's URL; write one such as https://audit.example.com/k8s, with no user or query, and put a secret in `token`",
  );

const server = {
  url: address.describe("Where it listens."),
  caBundle: certificateBundle.optional().describe("Certificates, in PEM, that verify it. Default: the public CAs."),
  token: z
    .strictObject(reference.shape, {
      error: "is not a reference; put the token in the shoot's credentials, and write {fromCredentials: KEY} here",
    })
    .optional()
    .describe("Sent as a bearer token."),
};

export type WebhookServer = z.output<z.ZodObject<typeof server>>;

const NEEDS_TLS = "has a token or a caBundle, which are used only over TLS; give an https:// URL";
const usesTLSIfNeeded = ({ url, token, caBundle }: WebhookServer) => url.startsWith("https:") || !(token ?? caBundle);

export const auditWebhookSchema = z.strictObject(server).refine(usesTLSIfNeeded, NEEDS_TLS);

const authorizer = z
  .strictObject({
    name: dnsLabel
      .refine((name) => !["node", "rbac", CREDENTIAL_GUARD].includes(name), "is Seedbed's own; choose another name")
      .describe("Names it in metrics and logs."),
    ...server,
    beforeRBAC: z.boolean().default(false).describe("Ask it first, so that it can deny what RBAC allows."),
    timeout: text((value) => {
      const seconds = parseDuration(value) ?? 0;
      return seconds > 0 && seconds <= 30;
    }, "is not a duration of at most 30s; write one such as 3s")
      .default("3s")
      .describe("How long an answer may take."),
    authorizedTTL: duration.optional().describe("How long a yes is kept. Default: `5m`."),
    unauthorizedTTL: duration.optional().describe("How long a no is kept. Default: `30s`."),
    subjectAccessReviewVersion: z.enum(["v1", "v1beta1"]).default("v1").describe("What it is sent."),
    failurePolicy: z.enum(["NoOpinion", "Deny"]).default("NoOpinion").describe("What counts when it does not answer."),
    matchConditions: distinct(
      z.strictObject({ expression: expression("request", "condition").describe("CEL over `request`.") }),
      (condition) => condition.expression,
    )
      .max(64)
      .optional()
      .describe("It is asked only if all are true."),
  })
  .refine(usesTLSIfNeeded, NEEDS_TLS);

export const authorizationSchema = z.strictObject({
  webhooks: distinct(authorizer, ({ name }) => name)
    .default([])
    .describe("Outside authorizers, asked in this order."),
});

export type Authorizer = z.output<typeof authorizer>;
