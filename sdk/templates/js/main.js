/**
 * Answers at /rpc/APP/hello.
 * @param {string} name
 * @returns {string}
 */
export function hello(name) {
  return `Hello, ${name}!`;
}

// Answers at /apps/APP/.
addEventListener("fetch", (event) => {
  event.respondWith(new Response(`${hello("web")}\n`));
});
