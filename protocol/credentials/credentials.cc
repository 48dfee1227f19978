#include "protocol/credentials/credentials.h"

namespace braid {

json::object CredentialsToJson(const Credentials& credentials) {
  if (!credentials.token.empty()) return {{"token", credentials.token}};
  return {{"key_name", credentials.key_name}, {"secret", credentials.secret}};
}

Credentials CredentialsFromJson(JsonFields fields) {
  return {fields.String("key_name", ""), fields.String("secret", ""), fields.String("token", "")};
}

}  // namespace braid
