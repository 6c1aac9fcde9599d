// Uses the engine as a library: three replicas with a hard zone spread, in a cluster that has lost a zone.
#include <iostream>

#include "api/builders.h"
#include "cluster/load.h"
#include "schedule/cause.h"

int main() {
  using namespace zonal;

  api::Objects objects;
  objects.add(api::NodeBuilder("a1").zone("a").build());
  objects.add(api::NodeBuilder("b1").zone("b").build());
  objects.add(api::NodeBuilder("c1").zone("c").taint(api::kUnreachableTaint).build());
  api::PodBuilder web("web", "shop");
  web.label("app", "web").request("cpu", "500m").spread(api::SpreadBuilder(api::kZoneLabel, {{"app", "web"}}));
  for (const char* name : {"web-0", "web-1", "web-2"}) objects.add(web.named(name).build());
  objects.finish();

  cluster::Cluster cluster = cluster::load(objects);
  schedule::Scheduler scheduler(cluster, schedule::options_from(objects));
  cluster::NodeSet lost(cluster.nodes().words());
  lost.insert(cluster.nodes().find("c1"));

  for (const cluster::PodId pod : cluster.pod_ids()) {
    if (const cluster::NodeId node = scheduler.decide(pod); valid(node)) {
      cluster.bind(pod, node);
      std::cout << cluster.key(pod) << " goes to " << cluster.nodes().name(node) << '\n';
    } else {
      std::cout << cluster.key(pod) << " is Pending: " << cause_of(scheduler, pod, lost).text << '\n';
    }
  }
}
