// The entry module. It contains only the launcher; the views are loaded on demand.
import './launcher/launcher';
import './launcher/lazy-elements';
import './launcher/palette';
import { settings } from './core/api';
import { session } from './core/session';
import { strings } from './core/strings';
import type { Strings } from './shared/strings';

export { registerCard } from './cards/registry';
export type { ActionEvent } from './core/types';

export interface Options extends Partial<typeof settings> {
  strings?: Partial<Strings>;
}

export function configure({ strings: stringOverrides, ...settingOverrides }: Options): Promise<void> {
  Object.assign(settings, settingOverrides);
  Object.assign(strings, stringOverrides);
  return refresh();
}

/** Call it when a user signs in or out without a page load. */
export function refresh(): Promise<void> {
  return session.refresh();
}
