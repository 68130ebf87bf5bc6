// Starts a model's program, and returns the two functions through which the engine drives it.
(/** @type {string} */ code, /** @type {() => boolean} */ mustStop, /** @type {number} */ maxCalls, /** @type {number} */ maxArgumentBytes) => {
  'use strict';
  const { parse, stringify, rawJSON } = JSON;
  const { apply, construct } = Reflect;
  const MAX_LOG_BYTES = 8192;
  /** Only a sparse array of this length fits in memory. */
  const MAX_ARRAY_LENGTH = 5e6;
  const MAX_COMPARISONS = 5e8;

  // The engine cannot interrupt these built-ins, so they reject the input sizes at which they would run for long.
  /** @type {(owner: any, names: string, isTooLarge: (self: any, args: any[]) => boolean) => void} */
  const guardMethods = (owner, names, isTooLarge) => names.split(' ').forEach(name => {
    const original = owner[name];
    owner[name] = function (...args) {
      if (isTooLarge(this, args)) throw new RangeError(`${name}: the input is too large`);
      return apply(original, this, args);
    };
  });
  const isTooLong = (/** @type {any} */ list) => typeof list === 'object' && list?.length > MAX_ARRAY_LENGTH;
  guardMethods(Array.prototype, 'concat copyWithin fill flat flatMap join reverse shift slice sort splice toLocaleString unshift',
    (self, args) => isTooLong(self) || args.some(isTooLong));
  guardMethods(String.prototype, 'includes indexOf lastIndexOf replace replaceAll split',
    (self, [pattern]) => !(pattern instanceof RegExp) && `${self}`.length * `${pattern}`.length > MAX_COMPARISONS);

  // These functions turn an interrupt into a rejection. Spinning afterwards triggers another interrupt, outside of them.
  const spinIfStopped = (/** @type {unknown} */ result) => {
    if (mustStop()) for (;;);
    return result;
  };
  const stopCheckHandler = { apply: (...args) => spinIfStopped(apply(...args)), construct: (...args) => spinIfStopped(construct(...args)) };
  const asyncGeneratorPrototype = Object.getPrototypeOf(async function* () {}).prototype;
  [[Promise, 'all allSettled any race resolve try'], [Promise.prototype, 'then'], [asyncGeneratorPrototype, 'next return throw']]
    .forEach(([owner, names]) => names.split(' ').forEach(name => (owner[name] = new Proxy(owner[name], stopCheckHandler))));
  globalThis.Promise = Promise.prototype.constructor = new Proxy(Promise, stopCheckHandler);

  /** Preserves or rejects the values that plain JSON would silently lose. @type {(value: unknown) => string} */
  const serializeValue = root => stringify(root, (_, value) => {
    if (typeof value === 'bigint') return rawJSON(`${value}`);
    if (typeof value === 'number' && !Number.isFinite(value)) return `${value}`;
    if (value instanceof Promise) throw new TypeError('a promise was not awaited');
    if (value instanceof Error) return `${value}`;
    if (typeof value === 'function') throw new TypeError('a function is not data: call it');
    if (value instanceof Map && [...value.keys()].every(key => typeof key !== 'object')) return Object.fromEntries(value);
    return typeof value === 'object' && value?.[Symbol.iterator] && !Array.isArray(value) ? [...value] : value;
  });
  /** An integer beyond the safe range becomes a BigInt. @type {(json: string) => unknown} */
  const parseResult = json => (!/\d{16}/.test(json) ? parse(json) : parse(json, (_, value, { source }) =>
    (typeof value === 'number' && !Number.isSafeInteger(value) && /^-?\d+$/.test(source) ? BigInt(source) : value)));

  /** The `resolve` and `reject` of each call, by its index. */
  const resolvers = [];
  let unreportedCalls = [];
  let finalReport;
  /** The indexes of the calls whose results the program still needs. */
  const awaitedIndexes = new Set();
  let settledCount = 0;
  const earlySettlementHandler = { apply: (...args) => (awaitedIndexes.clear(), apply(...args)) };
  ['any', 'race'].forEach(name => (Promise[name] = new Proxy(Promise[name], earlySettlementHandler)));
  const unhandledRejections = new Map();
  const trackRejection = (/** @type {object} */ promise, /** @type {unknown} */ reason, /** @type {boolean} */ isHandled) =>
    void (isHandled ? unhandledRejections.delete(promise) : unhandledRejections.set(promise, reason));
  Object.defineProperty(globalThis, 'trackRejection', { value: trackRejection });
  /** @type {(toolId: string, toolArguments: unknown) => Promise<unknown>} */
  const callTool = (toolId, toolArguments) => new Promise((resolve, reject) => {
    const input = serializeValue(toolArguments ?? {}) ?? 'null';
    if (input.length > maxArgumentBytes) throw new RangeError(`${toolId}: the arguments are too large`);
    // An exception could be caught and mistaken for a missing record.
    if (resolvers.length === maxCalls) finalReport ??= { error: `The program made more than ${maxCalls} calls, and was stopped.` };
    awaitedIndexes.add(resolvers.length);
    if (!finalReport) unreportedCalls.push({ index: resolvers.push({ resolve, reject }) - 1, toolId, input });
  });
  const createNamespace = (/** @type {(name: string) => unknown} */ getMember) =>
    new Proxy({}, { get: (_, name) => (typeof name === 'string' && !['then', 'toJSON'].includes(name) ? getMember(name) : undefined) });
  globalThis.tools = createNamespace(module => createNamespace(name => input => {
    const result = callTool(`${module}.${name}`, input);
    // A failed call that is never awaited has not affected the result.
    result.catch(() => {});
    return result;
  }));

  let logText = '';
  const log = (/** @type {unknown[]} */ ...values) => {
    if (logText.length > MAX_LOG_BYTES) return;
    logText += `${values.map(value => (typeof value === 'string' ? value : serializeValue(value))).join(' ')}\n`;
    if (logText.length > MAX_LOG_BYTES) logText = `${logText.slice(0, MAX_LOG_BYTES)}… (cut)`;
  };
  globalThis.console = { log, info: log, warn: log, error: log, debug: log };

  /** @type {(exception: any) => string} */
  const describeException = exception => {
    // The generated function header takes two lines.
    const lineNumber = /<input>:(\d+)/.exec(exception?.stack ?? '')?.[1] - 2;
    const text = exception instanceof Error || typeof exception !== 'object' ? String(exception) : serializeValue(exception);
    return text + (lineNumber > 0 ? ` (line ${lineNumber})` : '') + (logText && `\nLogged:\n${logText}`);
  };
  const runProgram = async () => {
    const result = await new runProgram.constructor(code)();
    // For instance after `forEach(async …)`, whose total would be wrong.
    if (awaitedIndexes.size) throw 'The program returned before its calls had results. `await` each.';
    if (result === undefined && !logText) throw 'The program returned nothing. End it with `return`.';
    const inFlightCount = resolvers.length - settledCount;
    const warning = inFlightCount ? `${inFlightCount} of the calls had no result yet when the program returned, so none of theirs is in this.` : undefined;
    return serializeValue({ result, warning, logs: logText || undefined });
  };
  runProgram().then(output => ({ output }), exception => ({ error: describeException(exception) }))
    .then(report => (finalReport ??= report), () => (finalReport ??= { error: 'The program threw something that cannot be shown.' }));

  return {
    settleCall(/** @type {number} */ index, /** @type {boolean} */ isSuccess, /** @type {string} */ text) {
      settledCount += 1;
      if (isSuccess) {
        awaitedIndexes.delete(index);
        resolvers[index].resolve(parseResult(text));
      } else {
        // A failure legitimately ends a `Promise.all` early.
        awaitedIndexes.clear();
        resolvers[index].reject(new Error(text));
      }
    },
    takeReport() {
      if (finalReport?.output && unhandledRejections.size) {
        const [firstReason] = unhandledRejections.values();
        finalReport = { error: `${describeException(firstReason)}\nNothing awaited this failure.` };
      }
      const report = stringify(finalReport ?? { calls: unreportedCalls });
      unreportedCalls = [];
      return report;
    },
  };
};
