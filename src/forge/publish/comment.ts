// Publishes a run's answer as a comment, which later runs with the same key update.
import { invalidInput } from "../../core/errors.ts";
import { createOnce } from "../apis/rest_client.ts";
import type { Topic } from "../forge.ts";
import { marker, markerOf, ownMarkerOf } from "../marker.ts";
import type { Outcome, Publication } from "./publication.ts";
import { answerText, joinBlocks, RESERVED_CHARS, runFacts } from "./run_text.ts";

export async function publishComment(publication: Publication): Promise<Outcome> {
  const { forge, run: { result }, key } = publication;
  const topic = await topicOf(publication);
  const answer = answerText(result, forge.maxBodyChars - RESERVED_CHARS);
  const body = joinBlocks(marker("comment", key), answer, runFacts(result));
  return (await putComment(publication, topic, body)).outcome;
}

/** A number is of the same kind as the event's, which is how GitLab's issues and merge requests are told apart. */
async function topicOf({ number, trigger, forge }: Publication): Promise<Topic> {
  if (number !== undefined) return trigger.topic ? { ...trigger.topic, number } : await forge.topic(number);
  if (!trigger.topic) throw invalidInput("The CI's event names no issue or pull request: pass --number");
  return trigger.topic;
}

/** Adds a comment, or updates the one that starts with the same marker. */
export async function putComment(
  { forge, isDryRun }: Publication,
  topic: Topic,
  body: string,
): Promise<{ outcome: Outcome; undo(): Promise<void> }> {
  async function find() {
    const [viewer, comments] = await Promise.all([forge.viewer(), forge.comments(topic)]);
    return comments.find((comment) => ownMarkerOf(comment, viewer) === markerOf(body));
  }

  const earlier = await find();
  const action = !earlier ? "created" : earlier.body === body ? "unchanged" : "updated";
  const outcome = { action, number: topic.number, url: earlier?.url, body } as const;
  if (isDryRun || action === "unchanged") return { outcome, undo: () => Promise.resolve() };
  if (earlier) {
    await forge.editComment(topic, earlier.id, body);
    return { outcome, undo: () => forge.editComment(topic, earlier.id, earlier.body) };
  }
  const { id, url } = await createOnce(() => forge.addComment(topic, body), find);
  return { outcome: { ...outcome, url }, undo: () => forge.deleteComment(topic, id) };
}
