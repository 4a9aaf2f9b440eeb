// Looks up the names behind what an address holds as keys.
import { request } from "./api.js";
import { dimensions } from "./dimensions.js";
import { withFragments } from "./fragments.js";

/**
 * Only agents and users have keys. Any other id is its own name.
 * @param {Context} context
 * @param {string} dimension
 * @param {string} id
 */
export async function nameOf({ space, signal }, dimension, id) {
  const of = dimension === "caller" ? "agent" : dimension;
  if (of !== "agent" && of !== "user") return id;
  const field = dimensions[of].select.replace(" ", "(key: $id) ");
  const query = withFragments(`query Name($space: ID, $id: ID!) { space(id: $space) { ${field} } }`);
  return dimensions[of].read((await request({ query, variables: { space, id } }, signal)).space)?.label ?? id;
}

/** An aggregate takes 50 distributions, and a table has room for fewer. */
const maxScores = 20;

/** @param {Context} context @returns {Promise<string[]>} */
export async function scoreNames({ space, signal }) {
  const query = "query ScoreNames($space: ID) { space(id: $space) { scoreNames } }";
  return (await request({ query, variables: { space } }, signal)).space.scoreNames.slice(0, maxScores);
}
