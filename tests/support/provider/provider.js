// A certified OpenID provider on loopback. It reads its accounts, clients and keys as JSON, and prints its address.
import { once } from "node:events";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import Provider from "oidc-provider";

const { accounts, clients, programs, jwks, audience } = JSON.parse(process.argv[2]);
const server = createServer().listen(0, "127.0.0.1");
await once(server, "listening");
const issuer = `http://127.0.0.1:${server.address().port}`;

const provider = new Provider(issuer, {
  clients,
  jwks,
  cookies: { keys: ["only for tests"] },
  pkce: { required: () => true },
  claims: { email: ["email", "email_verified"], profile: ["preferred_username", "groups", "decisis_roles"] },
  findAccount: (_, sub) => ({ accountId: sub, claims: () => ({ sub, ...accounts[sub] }) }),
  extraTokenClaims: (_, token) => programs[token.clientId],
  features: {
    devInteractions: { enabled: false },
    clientCredentials: { enabled: true },
    resourceIndicators: { getResourceServerInfo: () => ({ scope: "", audience, accessTokenFormat: "jwt" }) },
  },
});

// The sign-in form is the one part that a provider leaves to its host. This one asks for no password.
async function signIn(request, response) {
  const { params } = await provider.interactionDetails(request, response);
  if (request.method === "GET") {
    response.setHeader("Content-Type", "text/html");
    return response.end('<link rel="icon" href="data:,"><form method="post"><input name="account"><button>Go</button></form>');
  }
  const accountId = new URLSearchParams(await text(request)).get("account");
  if (!(accountId in accounts)) return provider.interactionFinished(request, response, { error: "access_denied" });
  const grant = new provider.Grant({ accountId, clientId: params.client_id });
  grant.addOIDCScope(params.scope);
  return provider.interactionFinished(request, response, { login: { accountId }, consent: { grantId: await grant.save() } });
}

const others = provider.callback();
server.on("request", (request, response) => (request.url.startsWith("/interaction/") ? signIn : others)(request, response));
console.log(`issuer ${issuer}`);
