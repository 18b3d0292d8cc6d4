// The oidc-provider package over TLS on loopback, with a login form of its own
// that takes any address.  usage: signin_provider.js PORT FOLDER CALLBACK SECRET
const fs = require("node:fs");
const https = require("node:https");
const { Provider } = require("oidc-provider");

const [port, folder, callback, secret] = process.argv.slice(2);
const provider = new Provider(`https://localhost:${port}`, {
  clients: [{ client_id: "mcpd", client_secret: secret, redirect_uris: [callback] }],
  claims: { openid: ["sub"], email: ["email", "email_verified"] },
  features: { devInteractions: { enabled: false } },
  pkce: { required: () => true },
  findAccount: (context, id) => ({
    accountId: id,
    claims: () => ({ sub: id, email: id, email_verified: true }),
  }),
});
const serve = provider.callback();

async function interact(request, response) {
  const accountId = new URL(request.url, "https://localhost").searchParams.get("email");
  if (!accountId) {
    response.setHeader("Content-Type", "text/html");
    response.end("<form><input name=email><button>Sign in</button></form>");
    return;
  }
  const grant = new provider.Grant({ accountId, clientId: "mcpd" });
  grant.addOIDCScope("openid email");
  await provider.interactionFinished(request, response, {
    login: { accountId },
    consent: { grantId: await grant.save() },
  });
}

https
  .createServer(
    { key: fs.readFileSync(`${folder}/tls.key`), cert: fs.readFileSync(`${folder}/tls.crt`) },
    (request, response) =>
      (request.url.startsWith("/interaction/") ? interact : serve)(request, response),
  )
  .listen(Number(port), "127.0.0.1", () => console.log("listening"));
