// Made from the Rust definitions by `ai_runtime::typescript()`. Do not edit it.

export type Tools = {
  /** Raise or lower the prices of several products at once. */
  "catalog.change_prices": {
    input: {
      /** @minItems 1 @maxItems 500 */
      ids: number[];
      /** Negative to lower them. @minimum -90 @maximum 100 */
      percent: number;
    };
    output: { id: number; name: string; priceCents: number; version: number }[];
  };
  /** Delete a product for good. */
  "catalog.delete_product": { input: { id: number }; output: null };
  /** Find products by a part of their name. */
  "catalog.search_products": {
    input: { query: string };
    output: { id: number; name: string; priceCents: number; version: number }[];
  };
  /** Look up one order by its number. */
  "orders.get_order": {
    input: {
      /** The number printed on the invoice. */
      id: number;
    };
    output: {
      id: number;
      note: string;
      refundedCents: number;
      status: string;
      totalCents: number;
      version: number;
    };
  };
  /** List orders, newest first. */
  "orders.list_orders": {
    input: {
      /** How many to list. All 50 if left out. @minimum 1 @maximum 50 */
      limit?: number | null;
    };
    output: {
      id: number;
      note: string;
      refundedCents: number;
      status: string;
      totalCents: number;
      version: number;
    }[];
  };
  /** Refund part or all of an order. */
  "orders.refund_order": {
    input: {
      /** @minimum 1 */
      amount_cents: number;
      id: number;
    };
    output: {
      id: number;
      note: string;
      refundedCents: number;
      status: string;
      totalCents: number;
      version: number;
    };
  };
  "code.run_javascript": { input: { code: string }; output: { result?: unknown; warning?: string; logs?: string } };
  "code.search_tools": { input: { query: string }; output: { matches: number; declarations: string[] } };
};

export type Agents = {
  /** Finds products, changes their prices and removes them. */
  "catalog.merchandiser": {
    tools: Pick<Tools, "catalog.search_products" | "catalog.change_prices" | "catalog.delete_product">;
  };
  /** Adds up, filters and compares orders. */
  "orders.analyst": {
    tools: Pick<Tools, "orders.get_order" | "orders.list_orders" | "code.run_javascript" | "code.search_tools">;
  };
  /** Sums up the orders for a dashboard. */
  "orders.summary": {
    tools: Pick<Tools, "orders.list_orders">;
    output: {
      /** One sentence on how the orders stand. */
      headline: string;
      /** How many orders are not refunded in full. @minimum 0 */
      openOrders: number;
    };
  };
  /** Answers questions about orders and prepares refunds. */
  "orders.support": {
    tools: Pick<Tools, "orders.get_order" | "orders.list_orders" | "orders.refund_order">;
    pageContext: { orderId?: number | null };
  };
};

export type Card =
  | { componentId: "approval"; payload: Action }
  | { componentId: "order"; payload: {
    id: number;
    note: string;
    refundedCents: number;
    status: string;
    totalCents: number;
    version: number;
  } }
  | { componentId: "product"; payload: { id: number; name: string; priceCents: number; version: number } };

/** For the AI SDK: `UIMessage<Metadata, Data, Tools>`. */
export type Data = { aiui: Card };
export type Metadata = { stopReason?: StopReason; usage?: Usage };

export type Action = {
  /** The agent that proposed it. */
  agentId: string;
  /** The cards that the tool showed, once confirmed. */
  cards?: {
    /** Names the component that draws it. */
    componentId: string;
    /** That component's data. */
    payload: unknown;
  }[];
  /** The conversation in which it was proposed. */
  conversationId?: string | null;
  /** When it was proposed. @format "date-time" */
  createdAt: string;
  /** Whether the tool is marked `destructive`. */
  destructive: boolean;
  /** Why it failed. */
  error?: {
    /** The kind of failure. */
    code: "tool_failed" | "stale_version" | "schema_drift" | "outcome_unknown";
    /** A sentence for the user and the model. */
    message: string;
  } | null;
  /** When it can no longer be confirmed. @format "date-time" */
  expiresAt: string;
  /** Its id, which is also the tool's idempotency key. */
  id: string;
  /** The arguments that the tool runs with, defaults included. */
  input: unknown;
  /** What the user is shown. */
  preview: {
    /** The records that will change. They are compared again at confirmation. */
    records: {
      /** The fields that will change. */
      changes: {
        /** Its value afterwards; `null` for a record that is deleted. */
        after: unknown;
        /** Its value now; `null` for a record that does not exist yet. */
        before: unknown;
        /** The field's name. */
        field: string;
      }[];
      /** Its kind, such as `order`. */
      entity: string;
      /** Its id among that kind. */
      id: string;
      /** What the user calls it. */
      label?: string | null;
      /** Anything that differs once the record has been edited: a counter, a timestamp or a hash. */
      version?: unknown;
    }[];
    /** One line that says what will happen. */
    summary: string;
  };
  /** Why it was cancelled. */
  reason?: string | null;
  /** When it reached its final status. @format "date-time" */
  resolvedAt?: string | null;
  /** The user who decided, or `auto` where the agent's policy did. */
  resolvedBy?: string | null;
  /** What the tool returned, once confirmed. */
  result?: unknown;
  /** The action that took its place, if the user revised it. */
  revisedTo?: string | null;
  /** Where it stands. */
  status: "pending" | "executing" | "confirmed" | "failed" | "cancelled" | "expired";
  /** The tool's id. */
  toolName: string;
};

export type StopReason = "end_turn" | "awaiting_approval" | "truncated" | "max_tokens" | "content_filter" | "stopped" | "error";

export type Usage = {
  /** The part of the input that came from the provider's cache. @minimum 0 */
  cachedInputTokens?: number | null;
  /** Whether the provider gave no figures, so that these were worked out from the length of the text. */
  estimated?: boolean;
  /** Tokens read, cached ones included. @minimum 0 */
  inputTokens: number;
  /** Tokens written, reasoning included. @minimum 0 */
  outputTokens: number;
  /** The part of the output that was reasoning. @minimum 0 */
  reasoningTokens?: number | null;
};

/** What a chat has in place of an output that is too long for the model. */
export type Truncated = {
  beginning: string;
  note: string;
  /** @minimum 0 */
  totalBytes: number;
  truncated: boolean;
};
