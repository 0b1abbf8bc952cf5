import assert from "node:assert/strict";
import { generateKeyPairSync } from "node:crypto";
import { once } from "node:events";
import * as http from "node:http";
import * as https from "node:https";
import { json } from "node:stream/consumers";
import { createAuthority, issueCertificate } from "../../components/pki/certificates";

/** Serves over TLS, with a CA of its own. */
async function serve(address, handler) {
  const authority = await createAuthority("outside");
  const pair = await issueCertificate(
    authority,
    { commonName: "outside", hosts: [address], usages: ["server"] },
    86_400,
  );
  const server = https.createServer({ cert: pair.certificate, key: pair.privateKey }, handler).listen(0, address);
  await once(server.unref(), "listening");
  return { url: `https://${address}:${(server.address() as any).port}`, caBundle: authority.certificate };
}

/** A webhook that keeps each request's `body` and `authorization`. */
export async function startReceiver(address, answer = (_body) => ({})) {
  const requests = [];
  const server = await serve(address, async (request, reply) => {
    const body = await json(request).catch(() => undefined);
    if (body) requests.push({ body, authorization: request.headers.authorization });
    reply.setHeader("content-type", "application/json").end(JSON.stringify(body && answer(body)));
  });
  return { server, requests };
}

const CLIENT = { client_id: "kubernetes", client_secret: "client-secret" };
const REDIRECT = "http://localhost/done";

/** A certified OpenID provider. `people` has the claims of each login name. */
export async function startProvider(address, people) {
  const { default: Provider } = await import("oidc-provider");
  const { url, caBundle } = await serve(address, (request, reply) => provider.callback()(request, reply));
  const key = generateKeyPairSync("rsa", { modulusLength: 2048 }).privateKey.export({ format: "jwk" });
  const provider = new Provider(url, {
    clients: [{ ...CLIENT, redirect_uris: [REDIRECT], token_endpoint_auth_method: "client_secret_post" }],
    jwks: { keys: [key] },
    claims: { openid: ["sub", "email", "email_verified", "groups", "repository"] },
    conformIdTokenClaims: false,
    pkce: { required: () => false },
    findAccount: (_, sub) => ({ accountId: sub, claims: () => ({ sub, ...people[sub] }) }),
  });
  // The test's own browser comes in on loopback, as `fetch` cannot be given a CA.
  const door = http.createServer(provider.callback()).listen(0, "127.0.0.1");
  await once(door.unref(), "listening");
  return { url, caBundle, logIn: (login) => logIn(`http://127.0.0.1:${(door.address() as any).port}`, login) };
}

/** Goes through the login and consent forms, and returns the ID token. */
async function logIn(base, login) {
  const cookies = new Map();
  const query = new URLSearchParams({
    client_id: CLIENT.client_id,
    response_type: "code",
    scope: "openid",
    redirect_uri: REDIRECT,
  });
  const prompts = ["login", "consent"];
  let place = new URL(`/auth?${query}`, base);
  while (!place.href.startsWith(REDIRECT)) {
    const form =
      place.pathname.startsWith("/interaction/") &&
      new URLSearchParams({ prompt: prompts.shift(), login, password: "any" });
    const headers = { cookie: [...cookies.values()].join("; ") };
    const reply = await fetch(place, { redirect: "manual", headers, ...(form && { method: "POST", body: form }) });
    for (const cookie of reply.headers.getSetCookie()) cookies.set(cookie.split("=")[0], cookie.split(";")[0]);
    assert.ok(reply.headers.has("location"), await reply.text());
    place = new URL(reply.headers.get("location"), base);
  }
  const grant = {
    ...CLIENT,
    grant_type: "authorization_code",
    code: place.searchParams.get("code"),
    redirect_uri: REDIRECT,
  };
  const reply = await fetch(`${base}/token`, { method: "POST", body: new URLSearchParams(grant) });
  return ((await reply.json()) as any).id_token;
}
