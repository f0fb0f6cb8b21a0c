// A real OpenID provider on a free loopback port. It prints its address, and exits when its input closes.
// Anyone may sign in, with any password. POST /control changes it: see `Change`.

import { generateKeyPairSync, randomUUID } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import process from "node:process";
import { json } from "node:stream/consumers";
import Provider from "oidc-provider";

/**
 * @typedef {object} Change
 * @property {number} [lifetime] Seconds that new ID and access tokens last.
 * @property {string} [redirectUri] Where the client `console` is sent back to.
 * @property {"rotate" | "retire"} [keys] Sign with a new key, or withdraw all keys but the newest.
 */

const AUDIENCE = "statehouse";
const GROUPS = ["platform"];
const DAY = 86400;

/** @returns {import("oidc-provider").JWK} */
function newKey() {
  const { privateKey } = generateKeyPairSync("rsa", { modulusLength: 2048 });
  return { ...privateKey.export({ format: "jwk" }), kid: randomUUID(), use: "sig" };
}

const cookieKeys = [randomUUID()];
let keys = [newKey()];
let lifetime = 3600;
let redirectUri = "http://127.0.0.1/unset";

/** @returns {import("oidc-provider").ClientMetadata[]} */
function clients() {
  const forPeople = ["authorization_code", "refresh_token"];
  return [
    {
      client_id: "cli",
      application_type: "native",
      token_endpoint_auth_method: "none",
      grant_types: [...forPeople, "urn:ietf:params:oauth:grant-type:device_code"],
      redirect_uris: ["http://127.0.0.1/callback"],
    },
    { client_id: "console", client_secret: "console-secret", grant_types: forPeople, redirect_uris: [redirectUri] },
    { client_id: "robot", client_secret: "robot-secret", grant_types: ["client_credentials"], response_types: [] },
  ];
}

/**
 * Sessions and refresh tokens are kept by the module, so they outlive each provider.
 * @param {string} issuer
 */
function build(issuer) {
  const provider = new Provider(issuer, {
    clients: clients(),
    jwks: { keys },
    cookies: { keys: cookieKeys },
    claims: { openid: ["sub"], profile: ["name", "groups"] },
    conformIdTokenClaims: false,
    findAccount: (_, id) => ({ accountId: id, claims: () => ({ sub: id, name: `The ${id}`, groups: GROUPS }) }),
    extraTokenClaims: () => ({ groups: GROUPS }),
    pkce: { required: () => true },
    ttl: {
      AccessToken: lifetime,
      ClientCredentials: lifetime,
      IdToken: lifetime,
      DeviceCode: 600,
      Grant: DAY,
      Interaction: DAY,
      RefreshToken: DAY,
      Session: DAY,
    },
    features: {
      clientCredentials: { enabled: true },
      deviceFlow: { enabled: true },
      revocation: { enabled: true },
      resourceIndicators: {
        defaultResource: (_, client) => (client.clientId === "robot" ? `urn:${AUDIENCE}` : []),
        getResourceServerInfo: () => ({ scope: "", audience: AUDIENCE, accessTokenFormat: "jwt" }),
      },
    },
  });
  // Okta refuses a client that sends Basic credentials and names itself in the body too.
  provider.use(async (context, next) => {
    await next();
    if (context.get("authorization").startsWith("Basic ") && context.oidc?.body?.client_id) {
      context.status = 400;
      context.body = { error: "invalid_request", error_description: "the client is named twice" };
    }
  });
  return provider.callback();
}

const server = createServer().listen(0, "127.0.0.1");
await once(server, "listening");
const issuer = `http://127.0.0.1:${/** @type {import("node:net").AddressInfo} */ (server.address()).port}`;
let handle = build(issuer);

/** @param {Change} change */
function apply(change) {
  lifetime = change.lifetime ?? lifetime;
  redirectUri = change.redirectUri ?? redirectUri;
  if (change.keys === "rotate") keys = [newKey(), ...keys];
  if (change.keys === "retire") keys = keys.slice(0, 1);
  handle = build(issuer);
}

server.on("request", async (request, response) => {
  if (request.method === "POST" && request.url === "/control") {
    apply(/** @type {Change} */ (await json(request)));
    response.end();
  } else {
    // The sign-in pages would fetch a font from the internet.
    response.setHeader("Content-Security-Policy", "default-src 'self' 'unsafe-inline'");
    await handle(request, response);
  }
});

process.stdout.write(`listening on ${issuer}\n`);
process.stdin.on("end", () => process.exit()).resume();
