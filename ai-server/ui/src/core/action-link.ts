const HASH_PREFIX = '#ai-action=';

export const buildActionLink = (actionId: string): string => new URL(HASH_PREFIX + actionId, location.href).href;

export const getLinkedActionId = (): string | undefined =>
  location.hash.startsWith(HASH_PREFIX) ? /^[\w-]+/.exec(location.hash.slice(HASH_PREFIX.length))?.[0] : undefined;
