import java.util.Map;
import org.apache.lucene.analysis.core.KeywordTokenizer;
import org.elasticsearch.index.analysis.TokenFilterFactory;
import org.elasticsearch.index.analysis.TokenizerFactory;
import org.elasticsearch.index.mapper.KeywordFieldMapper;
import org.elasticsearch.index.mapper.Mapper;
import org.elasticsearch.indices.analysis.AnalysisModule.AnalysisProvider;
import org.elasticsearch.plugins.AnalysisPlugin;
import org.elasticsearch.plugins.MapperPlugin;
import org.elasticsearch.plugins.Plugin;

/**
 * Lets a node create its indices of users, API keys and profiles. Their mappings name parts of modules
 * that Maven Central lacks. Those serve full-text search for people, which no test does, so the names
 * only have to exist.
 */
public class SecurityIndexSupport extends Plugin implements AnalysisPlugin, MapperPlugin {
  @Override
  public Map<String, Mapper.TypeParser> getMappers() {
    return Map.of("search_as_you_type", KeywordFieldMapper.PARSER);
  }

  @Override
  public Map<String, AnalysisProvider<TokenizerFactory>> getTokenizers() {
    return Map.of(
        "uax_url_email",
        (index, environment, name, settings) -> TokenizerFactory.newFactory(name, KeywordTokenizer::new));
  }

  @Override
  public Map<String, AnalysisProvider<TokenFilterFactory>> getTokenFilters() {
    AnalysisProvider<TokenFilterFactory> identity =
        (index, environment, name, settings) -> TokenFilterFactory.IDENTITY_FILTER;
    return Map.of("pattern_capture", identity, "unique", identity);
  }
}
