/** Upstream's AuthenticationConfiguration, with the rules of k8s.io/apiserver's validation, and `oidc` as its short form. */
import { z } from "zod";
import { sortedEntries } from "../kubernetes/flags";
import { expression } from "./cel";
import { certificateBundle, distinct, text } from "./fields";

export const issuerURL = text(
  (value) => /^https:\/\/[^\s@?#/][^\s@?#]*$/.test(value) && URL.canParse(value),
  "is not an issuer; write an https:// URL with no user, query or fragment",
);
const prefix = text(
  (value) => !value.startsWith("system:"),
  "would let a login pass for one of Kubernetes' own; choose another prefix, such as oidc:",
);
/** The dash comes from --oidc-username-prefix, and is common in real files. */
const undashed = (value: string) => (value === "-" ? "" : value);
const word = z.string().min(1);
const authorities = certificateBundle
  .optional()
  .describe("Certificates, in PEM, that verify the provider. Default: the public CAs.");

export const oidcSchema = z.strictObject({
  issuerURL: issuerURL.describe("The provider's issuer, over HTTPS."),
  clientID: word.describe("The audience that tokens must have."),
  usernameClaim: word.default("sub").describe("The claim that names the user."),
  usernamePrefix: prefix
    .default("oidc:")
    .describe("Put before user names, so that none can pass for a built-in one. `-` means none."),
  groupsClaim: word.optional().describe("The claim that lists the user's groups."),
  groupsPrefix: prefix.default("oidc:").describe("Put before group names. `-` means none."),
  requiredClaims: z.record(word, z.string()).default({}).describe("Claims that tokens must have, with their values."),
  caBundle: authorities,
});

const issuer = z
  .strictObject({
    url: issuerURL.describe("What tokens have as `iss`."),
    discoveryURL: issuerURL.optional().describe("Where its discovery document is, if not below `url`."),
    certificateAuthority: authorities,
    audiences: distinct(word).min(1).describe("What tokens must have as `aud`."),
    audienceMatchPolicy: z.literal("MatchAny").optional().describe("Required with several audiences."),
  })
  .refine(
    ({ audiences, audienceMatchPolicy }) => audiences.length < 2 || audienceMatchPolicy,
    "has several audiences; add audienceMatchPolicy: MatchAny",
  )
  .refine(
    ({ url, discoveryURL }) => url.replace(/\/+$/, "") !== discoveryURL?.replace(/\/+$/, ""),
    "has its url as discoveryURL; give the discovery document's whole address, or remove it",
  );

const ONE_SOURCE = "needs either claim or expression; give exactly one of them";
const hasOneSource = (block: { claim?: string; expression?: string }) => !block.claim !== !block.expression;
const source = {
  claim: word.optional().describe("The claim that holds it."),
  expression: expression("claims", "value").optional().describe("In place of `claim`: CEL over `claims`."),
};

const prefixed = z
  .strictObject({
    ...source,
    prefix: prefix.optional().describe("Put before the claim's value. Required with `claim`."),
  })
  .refine(hasOneSource, ONE_SOURCE)
  .refine((block) => !block.claim || block.prefix !== undefined, 'has no prefix; set one, such as "oidc:"')
  .refine((block) => !block.expression || block.prefix === undefined, "has a prefix; write it into the expression");

const extra = z.strictObject({
  key: text(
    (key) =>
      /^[a-z0-9]([-a-z0-9.]*[a-z0-9])?\/[a-z0-9/\-._~%!$&'()*+,;=:]+$/.test(key) &&
      !/^([^/]*\.)?(k8s|kubernetes)\.io\//.test(key),
    "is not a key; write one in lower case under a domain of your own, such as example.com/team",
  ).describe("A key of the user's extra fields."),
  valueExpression: expression("claims", "value").describe("Its value, in CEL over `claims`."),
});

const message = z.string().optional().describe("What the log says when the expression is false.");

const claimRule = z
  .strictObject({
    claim: word.optional().describe("A claim that tokens must have."),
    requiredValue: z.string().optional().describe("The text that it must hold."),
    expression: expression("claims", "condition").optional().describe("In place of `claim`: CEL over `claims`."),
    message,
  })
  .refine(hasOneSource, ONE_SOURCE)
  .refine((rule) => !(rule.claim && rule.message), "has a message, which only goes with an expression; remove it")
  .refine((rule) => !(rule.expression && rule.requiredValue), "has a requiredValue; write it into the expression");

const userRule = z.strictObject({
  expression: expression("user", "condition").describe("CEL over `user`, which must be true."),
  message,
});

const authenticator = z
  .strictObject({
    issuer,
    claimValidationRules: distinct(claimRule, (rule) => rule.claim ?? rule.expression)
      .optional()
      .describe("What a token must meet."),
    claimMappings: z.strictObject({
      username: prefixed,
      groups: prefixed.optional(),
      uid: z.strictObject(source).refine(hasOneSource, ONE_SOURCE).optional(),
      extra: distinct(extra, ({ key }) => key)
        .optional()
        .describe("More that is known of the user."),
    }),
    userValidationRules: distinct(userRule, (rule) => rule.expression)
      .optional()
      .describe("What the resulting user must meet."),
  })
  .refine(
    ({ claimMappings: { username, extra: more }, claimValidationRules }) =>
      !/\bclaims\.\??email\b/.test(username.expression ?? "") ||
      /\bclaims\.\??email_verified\b/.test(JSON.stringify([username, more, claimValidationRules])),
    "names users by claims.email, which the API server allows only with a check; " +
      "add the claim validation rule `claims.?email_verified.orValue(true) == true`",
  );

export const authenticationSchema = z.strictObject({
  apiVersion: z.string().optional().describe("May be left out. Seedbed writes the one that the version reads."),
  kind: z.literal("AuthenticationConfiguration").optional().describe("May be left out."),
  jwt: z.array(authenticator).max(63).default([]).describe("The providers whose tokens are accepted."),
  anonymous: z
    .never({ error: "is settled by Seedbed, for probes and joining nodes; remove it" })
    .optional()
    .describe("Refused: Seedbed sets it."),
});

export type Authenticator = z.output<typeof authenticator>;

interface Logins {
  readonly oidc?: z.output<typeof oidcSchema>;
  readonly authentication?: z.output<typeof authenticationSchema>;
}

const isReserved = (name: string) => `${name}.matches('^(system|seedbed):')`;

const NO_RESERVED_NAMES = {
  expression: `!${isReserved("user.username")} && !(has(user.groups) && user.groups.exists(group, ${isReserved("group")}))`,
  message: "names that begin with system: or seedbed: are not the provider's to give; use `access`",
};

/** Without a prefix, whoever names a group at the provider could call it system:masters. */
function withoutReservedNames(one: Authenticator): Authenticator {
  const {
    claimMappings: { username, groups },
    userValidationRules = [],
  } = one;
  if (username.prefix && (!groups || groups.prefix)) return one;
  return { ...one, userValidationRules: [...userValidationRules, NO_RESERVED_NAMES] };
}

export function authenticatorsOf({ oidc, authentication }: Logins): Authenticator[] {
  return [...(oidc ? [longForm(oidc)] : []), ...(authentication?.jwt ?? [])].map(withoutReservedNames);
}

function longForm(oidc: NonNullable<Logins["oidc"]>): Authenticator {
  return {
    issuer: { url: oidc.issuerURL, audiences: [oidc.clientID], certificateAuthority: oidc.caBundle },
    claimMappings: {
      username: { claim: oidc.usernameClaim, prefix: undashed(oidc.usernamePrefix) },
      groups: oidc.groupsClaim ? { claim: oidc.groupsClaim, prefix: undashed(oidc.groupsPrefix) } : undefined,
    },
    claimValidationRules: sortedEntries(oidc.requiredClaims).map(([claim, requiredValue]) => ({
      claim,
      requiredValue,
    })),
  };
}
