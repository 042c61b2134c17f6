//! Runs a script with a recursion, a sieve and a map.

mod random;

const SCRIPT: &str = r#"
    fn fibonacci(n) { if n < 2 { n } else { fibonacci(n - 1) + fibonacci(n - 2) } }

    fn count_primes(limit) {
        let is_prime = [];
        is_prime.pad(limit, true);
        let count = 0;
        for n in 2..limit {
            if !is_prime[n] { continue; }
            count += 1;
            for multiple in range(2 * n, limit, n) { is_prime[multiple] = false; }
        }
        count
    }

    // Rhai passes arguments by value, so each call clones the map.
    fn count_of(counts, key) { counts[key] ?? 0 }

    let counts = #{};
    for key in keys { counts[`key ${key}`] = count_of(counts, `key ${key}`) + 1; }
    fibonacci(22) + count_primes(30_000) + counts.len()
"#;

fn main() {
    let mut random = random::Random::seeded();
    let keys: rhai::Array = (0..4_000).map(|_| (random.below(500) as i64).into()).collect();
    let engine = rhai::Engine::new();
    let script = engine.compile(SCRIPT).unwrap();
    for _ in 0..random::repeats() {
        let mut scope = rhai::Scope::new();
        scope.push("keys", keys.clone());
        println!("{}", engine.eval_ast_with_scope::<i64>(&mut scope, &script).unwrap());
    }
}
