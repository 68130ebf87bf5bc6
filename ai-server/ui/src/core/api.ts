import { strings } from './strings';

const scriptAttributes = document.querySelector<HTMLElement>('script[src$="ai.js"]')?.dataset;

export const settings = {
  api: scriptAttributes?.api ?? '/api/ai',
  adminApi: scriptAttributes?.adminApi ?? '/api/admin/ai',
  /** Called before each request. */
  headers: (): HeadersInit | Promise<HeadersInit> => ({}),
  /** The origins allowed for a record card's image, in addition to the page's own. */
  imageOrigins: [] as string[],
  /** The idle timeout of an upload. */
  uploadTimeoutMs: 30_000,
};

/** The server's clock minus the browser's. */
export const clock = { skewMs: 0 };

export class ApiError extends Error {
  /** `status` is 0 if no response was received. */
  constructor(readonly status: number, body = '') {
    let errorBody: { error?: unknown } | undefined;
    try {
      errorBody = JSON.parse(body);
    } catch {
      // A non-JSON body, such as a proxy's error page, is not shown to the user.
    }
    super(typeof errorBody?.error === 'string' ? errorBody.error : strings.unreachable);
  }
}

/** `fetch` with the host's headers. Throws an `ApiError` unless the status is 2xx. */
export async function sendRequest(url: RequestInfo | URL, init: RequestInit = {}): Promise<Response> {
  const headers = new Headers(init.headers);
  new Headers(await settings.headers()).forEach((value, name) => headers.set(name, value));
  const response = await fetch(url, { ...init, headers }).catch((error: unknown) => {
    throw init.signal?.aborted ? error : new ApiError(0);
  });
  clock.skewMs = Date.parse(response.headers.get('date') ?? '') - Date.now() || 0;
  if (!response.ok) throw new ApiError(response.status, await response.text());
  return response;
}

const { rawJSON } = JSON as { rawJSON?: (text: string) => unknown };

/** `JSON.parse` that preserves the digits of an unsafe integer, so that `JSON.stringify` writes them back unchanged. */
export function parseJsonLossless(text: string): unknown {
  return JSON.parse(text, (_, value: unknown, context?: { source?: string }) =>
    rawJSON && context?.source && Number.isInteger(value) && !Number.isSafeInteger(value) ? rawJSON(context.source) : value,
  );
}

const createClient = (getBaseUrl: () => string) =>
  async <T>(path: string, method = 'GET', body?: unknown): Promise<T> => {
    const bodyInit = body === undefined ? {} : { body: JSON.stringify(body), headers: { 'content-type': 'application/json' } };
    const response = await sendRequest(getBaseUrl() + path, { method, ...bodyInit });
    return parseJsonLossless((await response.text()) || 'null') as T;
  };

export const callApi = createClient(() => settings.api);
export const callAdminApi = createClient(() => settings.adminApi);

/** A template tag that percent-encodes each value, so that it stays within one path segment or query parameter. */
export const encodePath = (parts: TemplateStringsArray, ...values: string[]): string =>
  String.raw(parts, ...values.map(encodeURIComponent));

export const getErrorMessage = (error: unknown): string => (error instanceof Error ? error.message : String(error));
