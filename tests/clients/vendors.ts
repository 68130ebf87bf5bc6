// The body of a streamed request, as each vendor's own package declares it.

import type { MessageCreateParamsStreaming } from '@anthropic-ai/sdk/resources/messages';
import type { Content, GenerationConfig, Tool } from '@google/genai';
import type { ChatCompletionCreateParamsStreaming } from 'openai/resources/chat/completions';
import type { ResponseCreateParamsStreaming } from 'openai/resources/responses/responses';

/** Replaces each enum with its string values, as in JSON. */
type Serialized<T> = T extends string ? `${T}` : T extends object ? { [K in keyof T]: Serialized<T[K]> } : T;

export type Chat = ChatCompletionCreateParamsStreaming;
export type Responses = ResponseCreateParamsStreaming;
/** The package has dropped `temperature`, which models before 4.7 accept. */
export type Anthropic = MessageCreateParamsStreaming & { temperature?: number };
/** The package declares the parts of the body, and builds the rest. */
export type Gemini = Serialized<{
  contents: Content[];
  systemInstruction?: Content;
  tools?: Tool[];
  generationConfig?: GenerationConfig;
}>;
