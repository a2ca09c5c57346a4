// Lets clients use an API without holding its key. Deploy it with --private, and give each client a call token.
import { get as setting } from "wasi:config/store@0.2.0-rc.1";

addEventListener("fetch", (event) => event.respondWith(answer(event.request)));

/**
 * @param {Request} request
 * @returns {Promise<Response>}
 */
async function answer(request) {
  const api = setting("API_URL");
  const key = setting("API_KEY");
  if (!api || !key) {
    return Response.json({ error: "API_URL and API_KEY must be set" }, { status: 503 });
  }
  const { pathname, search } = new URL(request.url);
  const hasBody = !["GET", "HEAD"].includes(request.method);
  try {
    const response = await fetch(api + pathname + search, {
      method: request.method,
      headers: { authorization: `Bearer ${key}`, ...contentType(request) },
      body: hasBody ? await request.arrayBuffer() : undefined,
    });
    // The answer streams, so server-sent events arrive as the API writes them.
    return new Response(response.body, { status: response.status, headers: contentType(response) });
  } catch (error) {
    console.error(`${request.method} ${pathname}: ${error}`);
    return Response.json({ error: "the API cannot be reached" }, { status: 502 });
  }
}

/**
 * @param {Request | Response} message
 * @returns {Record<string, string>}
 */
function contentType(message) {
  const type = message.headers.get("content-type");
  return type ? { "content-type": type } : {};
}
