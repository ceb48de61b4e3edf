// The parts of an ordinary application on the Vercel AI SDK.
import { openai } from "@ai-sdk/openai";
import { tool } from "ai";
import { z } from "zod";

export const model = openai.chat("mock-model");
export const tools = {
  list_orders: tool({
    inputSchema: z.object({ limit: z.coerce.number() }),
    execute: async ({ limit }) => `none of the last ${limit}`,
  }),
};
