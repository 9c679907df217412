"""A call with its session and its asker, as the playground and a set's tests take them."""
