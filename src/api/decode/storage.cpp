// Decodes the storage kinds.
#include "api/decode/internal.h"

namespace zonal::api {
namespace {

struct InTreeDisk {
  std::string_view source;
  std::string_view handle_field;
  std::string_view provisioner;
  std::string_view driver;
};

// kube-scheduler counts these disks against the limit of the CSI driver that replaced their plugin.
constexpr InTreeDisk kInTreeDisks[] = {
    {"awsElasticBlockStore", "volumeID", "kubernetes.io/aws-ebs", "ebs.csi.aws.com"},
    {"gcePersistentDisk", "pdName", "kubernetes.io/gce-pd", "pd.csi.storage.gke.io"},
    {"azureDisk", "diskURI", "kubernetes.io/azure-disk", "disk.csi.azure.com"},
    {"cinder", "volumeID", "kubernetes.io/cinder", "cinder.csi.openstack.org"},
    {"iscsi", "iqn", "kubernetes.io/iscsi", "kubernetes.io/iscsi"},
    {"rbd", "image", "kubernetes.io/rbd", "kubernetes.io/rbd"},
};

AccessModes decode_access_modes(Json modes) {
  unsigned access = 0;
  for (const Json mode : modes.get_items()) {
    access |= 1U << decode_choice(mode, {"ReadWriteOnce", "ReadOnlyMany", "ReadWriteMany", "ReadWriteOncePod"});
  }
  return static_cast<AccessModes>(access);
}

constexpr std::string_view kLegacyClassAnnotation = "volume.beta.kubernetes.io/storage-class";

}  // namespace

std::optional<InlineDisk> decode_in_tree_disk(std::string_view source, Json disk) {
  for (const InTreeDisk& known : kInTreeDisks) {
    if (known.source != source) continue;
    const bool shares_reads = source == "gcePersistentDisk" || source == "iscsi" || source == "rbd";
    InlineDisk decoded{.driver = std::string(known.driver),
                       .handle = disk[known.handle_field].get_string(),
                       .exclusive = source == "awsElasticBlockStore" || (shares_reads && !disk["readOnly"].get_bool())};
    if (source == "rbd") decoded.handle += "@" + (disk["pool"] ? disk["pool"].get_string() : "rbd");
    return decoded;
  }
  return std::nullopt;
}

ClaimSpec decode_claim_spec(Json spec) {
  ClaimSpec claim{.size = decode_quantity(spec["resources"]["requests"]["storage"]),
                  .access = decode_access_modes(spec["accessModes"]),
                  .block = spec["volumeMode"].get_view() == "Block",
                  .selector = decode_selector(spec["selector"])};
  if (const Json name = spec["storageClassName"]) claim.storage_class = name.get_string();
  return claim;
}

Object decode_claim(Json object, Meta meta, const DecodeContext& /*context*/) {
  const std::string_view phase = object["status"]["phase"].get_view();
  Claim claim{.meta = std::move(meta),
              .spec = decode_claim_spec(object["spec"]),
              .volume = object["spec"]["volumeName"].get_string(),
              .lost = phase == "Lost"};
  const Labels& annotations = claim.meta.annotations;
  if (const std::string* name = annotations.find(kLegacyClassAnnotation)) claim.spec.storage_class = *name;
  claim.selected_node = annotations.get("volume.kubernetes.io/selected-node");
  // A manifest that names its volume is bound as soon as it is applied.
  claim.bound = !claim.volume.empty() &&
                (annotations.has("pv.kubernetes.io/bind-completed") || phase == "Bound" || !claim.meta.is_stored());
  return make_object(std::move(claim));
}

Object decode_volume(Json object, Meta meta, const DecodeContext& /*context*/) {
  const Json spec = object["spec"];
  const std::string_view phase = object["status"]["phase"].get_view();
  Volume volume{.meta = std::move(meta),
                .storage_class = spec["storageClassName"].get_string(),
                .size = decode_quantity(spec["capacity"]["storage"]),
                .access = decode_access_modes(spec["accessModes"]),
                .block = spec["volumeMode"].get_view() == "Block",
                .available = phase.empty() || phase == "Available",
                .node_affinity = decode_node_terms(spec["nodeAffinity"]["required"]),
                .driver = spec["csi"]["driver"].get_string(),
                .handle = spec["csi"]["volumeHandle"].get_string()};
  if (const std::string* name = volume.meta.annotations.find(kLegacyClassAnnotation)) volume.storage_class = *name;
  if (const Json claim = spec["claimRef"])
    volume.claim = claim["namespace"].get_string() + "/" + claim["name"].get_string();
  for (const auto [source, value] : spec.get_fields()) {
    if (auto disk = value.is_object() ? decode_in_tree_disk(source, value) : std::nullopt) {
      volume.driver = std::move(disk->driver);
      volume.handle = std::move(disk->handle);
    }
  }
  return make_object(std::move(volume));
}

Object decode_storage_class(Json object, Meta meta, const DecodeContext& /*context*/) {
  const auto decode_topology = [](Json term) {
    return NodeTerm{.labels = term["matchLabelExpressions"].decode_list([](Json each) {
      return Requirement{each["key"].get_string(), Operator::kIn, each["values"].get_strings()};
    })};
  };
  StorageClass decoded{
      .meta = std::move(meta),
      .provisioner = object["provisioner"].get_string(),
      .waits_for_consumer = decode_choice(object["volumeBindingMode"], {"Immediate", "WaitForFirstConsumer"}) == 1,
      .allowed_topologies = object["allowedTopologies"].decode_list(decode_topology)};
  decoded.is_default = decoded.meta.annotations.get("storageclass.kubernetes.io/is-default-class") == "true" ||
                       decoded.meta.annotations.get("storageclass.beta.kubernetes.io/is-default-class") == "true";
  for (const InTreeDisk& known : kInTreeDisks) {
    if (known.provisioner == decoded.provisioner) decoded.provisioner = known.driver;
  }
  return make_object(std::move(decoded));
}

Object decode_csi_node(Json object, Meta meta, const DecodeContext& /*context*/) {
  const auto decode_driver = [](Json driver) {
    return CsiNode::Driver{driver["name"].get_string(), driver["allocatable"]["count"].get_optional_int32(),
                           driver["topologyKeys"].get_strings()};
  };
  return make_object(CsiNode{std::move(meta), object["spec"]["drivers"].decode_list(decode_driver)});
}

Object decode_csi_driver(Json object, Meta meta, const DecodeContext& /*context*/) {
  return make_object(CsiDriver{std::move(meta), object["spec"]["storageCapacity"].get_bool()});
}

Object decode_storage_capacity(Json object, Meta meta, const DecodeContext& /*context*/) {
  const Json largest = object["maximumVolumeSize"] ? object["maximumVolumeSize"] : object["capacity"];
  return make_object(StorageCapacity{std::move(meta), object["storageClassName"].get_string(),
                                     decode_selector(object["nodeTopology"]), decode_quantity(largest)});
}

}  // namespace zonal::api
