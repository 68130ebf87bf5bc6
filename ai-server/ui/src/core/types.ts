export interface Agent {
  id: string;
  label: string;
  description: string;
  accepts: string[];
  suggestions: string[];
  allowedModels: string[];
}

export interface Card {
  componentId: string;
  payload: unknown;
}

export interface ChangedRecord {
  entity: string;
  id: string;
  label?: string;
  changes: { field: string; before: unknown; after: unknown }[];
}

export interface Action {
  id: string;
  status: 'pending' | 'executing' | 'confirmed' | 'failed' | 'cancelled' | 'expired';
  toolName: string;
  input: Record<string, unknown>;
  preview: { summary: string; records: ChangedRecord[] };
  destructive: boolean;
  conversationId?: string;
  cards?: Card[];
  error?: { code: 'tool_failed' | 'stale_version' | 'schema_drift' | 'outcome_unknown'; message: string };
  reason?: string;
  revisedTo?: string;
  expiresAt: string;
}

export interface ActionEvent {
  type: 'ai.action.confirmed' | 'ai.action.failed' | 'ai.action.cancelled' | 'ai.action.expired';
  id: string;
  actionId: string;
  toolName: string;
  records: { entity: string; id: string }[];
}

export interface Conversation {
  id: string;
  title: string;
  updatedAt: string;
}

export interface Page<Item> {
  items: Item[];
  nextCursor?: string;
}

declare global {
  interface DocumentEventMap {
    'ai-action': CustomEvent<ActionEvent>;
    'ai-resync': CustomEvent<null>;
  }
}
