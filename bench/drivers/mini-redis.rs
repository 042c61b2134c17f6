//! Runs a server and 16 clients in one process. They talk over loopback, on a port that is free.

mod random;

use std::net::{Ipv4Addr, SocketAddr};

use tokio::net::TcpListener;

const CLIENTS: usize = 16;

/// Sets a key and reads it back in each repeat, and returns the number of bytes read.
async fn client(server: SocketAddr, id: usize) -> usize {
    let mut random = random::Random::seeded();
    let mut connection = mini_redis::client::connect(server).await.unwrap();
    let mut bytes = 0;
    for _ in 0..random::repeats() {
        let key = format!("{id}:{}", random.below(500));
        connection.set(&key, random.words(12).into()).await.unwrap();
        bytes += connection.get(&key).await.unwrap().unwrap().len();
    }
    bytes
}

#[tokio::main(worker_threads = 2)]
async fn main() {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await.unwrap();
    let server = listener.local_addr().unwrap();
    let clients: Vec<_> = (0..CLIENTS).map(|id| tokio::spawn(client(server, id))).collect();
    let all_done = async {
        for client in clients {
            println!("{}", client.await.unwrap());
        }
    };
    mini_redis::server::run(listener, all_done).await.unwrap();
}
