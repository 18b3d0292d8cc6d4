#include <string.h>

#include "auth/auth.h"
#include "auth/provider.h"
#include "lib/sandbox.h"
#include "lib/url.h"

#define HTTPS_PORT 443

static struct provider provider;
static struct remote discovery, key_set;
static json_t *document; /* which provider points into */
static struct jwks *keys;
static struct buf discovery_url, keys_url;

/* The sandbox lets auth connect to just these ports. */
static bool
reachable(const char *text)
{
	struct url url, issuer;

	return text != NULL && url_parse(&url, span_of(text)) &&
	    url_parse(&issuer, span_of(auth.signin->oidc->issuer)) &&
	    (url.https || !issuer.https) &&
	    (url.port == issuer.port || url.port == HTTPS_PORT);
}

static bool
browsable(const char *text)
{
	struct url url;

	return text != NULL && url_parse(&url, span_of(text)) &&
	    url.fragment.p == NULL &&
	    (url.https || url_host_is_loopback(url.host));
}

static const char *
take_discovery(UNUSED struct remote *remote, json_t *json)
{
	const struct oidc *oidc = auth.signin->oidc;
	const json_t *methods =
	    json_object_get(json, "token_endpoint_auth_methods_supported");
	const char *issuer = json_text(json, "issuer");
	const char *jwks_uri = json_text(json, "jwks_uri");
	struct provider found = { .fetcher = provider.fetcher,
		.authorization = json_text(json, "authorization_endpoint"),
		.token = json_text(json, "token_endpoint"),
		.userinfo = json_text(json, "userinfo_endpoint"),
		.secret_in_body = json_holds(methods, "client_secret_post") &&
		    !json_holds(methods, "client_secret_basic") };

	if (issuer == NULL || strcmp(issuer, oidc->issuer) != 0)
		return "its issuer is not the config's; the two must match "
		       "exactly, even in a last slash";
	if (!reachable(jwks_uri))
		return "jwks_uri must be https, on port 443 or the issuer's";
	if (oidc->client != NULL && !reachable(found.token))
		return "token_endpoint must be https, on port 443 or the "
		       "issuer's";
	if (oidc->client != NULL && !browsable(found.authorization))
		return "authorization_endpoint must be https";
	if (!reachable(found.userinfo))
		found.userinfo = NULL;

	json_decref(document);
	document = json_incref(json);
	provider = found;
	buf_truncate(&keys_url, 0);
	buf_adds(&keys_url, jwks_uri);
	key_set.url = buf_str(&keys_url);
	return NULL;
}

static const char *
take_keys(UNUSED struct remote *remote, json_t *json)
{
	/* Even a set with no key in it withdraws the old ones. */
	if (!json_is_array(json_object_get(json, "keys")))
		return "it is not a key set";
	jwks_free(keys);
	keys = jwks_parse(json);
	return keys == NULL ? "it has no key for RS256 or ES256" : NULL;
}

void
provider_init(void)
{
	const struct oidc *oidc = auth.signin->oidc;
	struct span issuer = span_of(oidc->issuer);

	if (issuer.p[issuer.len - 1] == '/')
		issuer.len--;
	buf_printf(&discovery_url, "%.*s/.well-known/openid-configuration",
	    SPAN_ARG(issuer));
	provider.fetcher = remote_fetcher(oidc->issuer, oidc->ca);
	sandbox_allow_port(HTTPS_PORT);
	discovery = (struct remote){ buf_str(&discovery_url), provider.fetcher,
		take_discovery };
	key_set = (struct remote){ NULL, provider.fetcher, take_keys };
}

enum verdict
provider_discover(const struct provider **found, struct waiter *waiter)
{
	*found = &provider;
	return remote_need(&discovery, waiter);
}

enum verdict
provider_verify(const struct jwt *jwt, struct waiter *waiter)
{
	enum verdict verdict;

	if ((verdict = remote_need(&discovery, waiter)) != VERDICT_GOOD ||
	    (verdict = remote_need(&key_set, waiter)) != VERDICT_GOOD)
		return verdict;
	switch (keys == NULL ? JWT_KEY_UNKNOWN : jwt_verify(jwt, keys)) {
	case JWT_SIGNED:
		return VERDICT_GOOD;
	case JWT_KEY_UNKNOWN:
		return remote_refetch(&key_set, waiter);
	case JWT_FORGED:
		break;
	}
	return VERDICT_BAD;
}
