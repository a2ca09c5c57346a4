// TypeScript's library `webworker` describes the engine's other globals.
declare function addEventListener(type: "fetch", listener: (event: FetchEvent) => void): void;
