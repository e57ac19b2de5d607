/** Runs pieces of work one after the other. One that fails does not stop the next. */
export class WorkQueue {
  #last: Promise<unknown> = Promise.resolve();

  /** Resolves when the work that was added so far has ended, whether or not it failed. */
  get drained(): Promise<unknown> {
    return this.#last;
  }

  add<T>(work: () => Promise<T>): Promise<T> {
    const done = this.#last.then(work);
    this.#last = done.catch(() => {});
    return done;
  }
}
