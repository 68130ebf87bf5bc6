import { Observable } from '../core/observable';

export const cardTagNames = new Map<string, string>();
export const cardRegistry = new Observable();

/** Renders cards of `componentId` with the host's element `tagName`, which receives the property `payload`. */
export function registerCard(componentId: string, tagName: string): void {
  if (componentId === 'approval') throw new Error('The component id `approval` is reserved');
  cardTagNames.set(componentId, tagName);
  cardRegistry.notify();
}
